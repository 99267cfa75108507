"""The trainer that every task uses, and the run folder that it writes."""
