"""`depnet launch`: run a script, or another command, on SCOOP's workers."""

from collections.abc import Collection
from pathlib import Path

import deap_depnet
from deap_depnet.errors import InputError
from deap_depnet.runtime.launch.launcher import launch
from deap_depnet.runtime.launch.plan import is_here, make_plan


def launch_program(arguments: list[str], commands: Collection[str]) -> None:
    """`arguments` are those of `python -m scoop`, where one of `commands` may be the script."""
    plan = make_plan(arguments)
    options, program = plan.options, plan.options.executable
    if program in commands:
        options.executable = str(Path(deap_depnet.__file__).with_name("__main__.py"))
        options.args = [program, *options.args]
    elif is_here(plan.hosts[0].name) and not Path(options.path, program).is_file():
        raise InputError(f"{program} is neither a script in {options.path} nor a depnet command")
    raise SystemExit(launch(plan))
