"""Training: the plan, the two recipes, the one loop, and scoring."""
