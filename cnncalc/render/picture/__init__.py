"""Pictures of a network: an SVG figure, and an HTML page around it.

parts and folding decide what the boxes are; captions and solids, how each one looks; strands and
layout, where it stands; figure writes the SVG, and page the HTML.
"""
