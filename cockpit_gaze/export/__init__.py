"""A recording's samples and markers in the formats of analysis tools: CSV, Parquet and BIDS."""
