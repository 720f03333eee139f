"""The heart module without its panel."""
