"""Charts as data, and their layout. `upweight.plot` draws them with Matplotlib, and the report as SVG."""
