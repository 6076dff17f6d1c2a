"""What happens to a fold's rows before a learner sees them. All of it is learnt from training rows alone."""
