"""The plan for a text, a machine and a time; the loop; the optimiser; scoring."""
