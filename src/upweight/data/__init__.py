"""From the user's table to numbers: schema, validation and binning."""
