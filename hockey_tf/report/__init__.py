"""Plots, the HTML page and videos with labels drawn on them."""
