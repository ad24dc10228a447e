"""From the model to unformatted source: Python decides, templates lay out."""
