"""From eye and head angles to what the rider wants: features, dwell, and the estimate of intention."""
