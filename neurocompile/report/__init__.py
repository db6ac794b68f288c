"""Tables, plots and the HTML page. `findings` gathers what they show."""

PICTURES = (".png", ".svg", ".pdf")
PAGES = (".html", ".htm")
