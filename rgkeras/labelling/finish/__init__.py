"""From the decisions to tables, a trained model and its audit."""
