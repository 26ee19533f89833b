"""A simulator's or a vehicle's own data: maps and units, datagrams, flight data with its gaps, and rules on it."""
