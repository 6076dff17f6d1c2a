"""The saved model: preprocessing, learners and cut."""
