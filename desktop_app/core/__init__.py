"""The app's state and the controllers that change it. Nothing here imports QtWidgets."""
