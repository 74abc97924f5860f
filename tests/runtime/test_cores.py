import torch

from deap_depnet.evaluation import Pipeline, evaluate
from deap_depnet.training import Training


def test_pytorchs_own_libraries_get_their_threads_back(small):
    before = torch.__config__.parallel_info()
    for threads in (1, 2):
        method = Pipeline(hidden=(3,), training=Training(), engine="torch")
        evaluate(small, {"it": method}, folds=2, threads=threads)
        assert torch.__config__.parallel_info() == before


def test_a_model_predicts_on_one_thread_wherever_it_is_called(small):
    fitted = Pipeline(hidden=(3,), training=Training()).fit(small.X, small.y, small.groups)
    seen = []
    fitted.model_.dropout.register_forward_hook(lambda *_: seen.append(torch.get_num_threads()))
    fitted.model_.predict(small.X)
    assert seen == [1]
