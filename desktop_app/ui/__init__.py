"""The widgets. They show the state in `core`, and call its controllers."""
