"""Start the broker, a host or a worker. SCOOP copies the user's names into this module."""

if __name__ == "__main__":
    from deap_depnet.runtime.launch.roles import play_role

    play_role()
