"""The layer below all others. It learns nothing, and knows no map, model or planner."""
