"""The picture of a scan: a strip of answers, under curves of their probabilities.

`content.py` turns a scan into plain data, which `picture.js` draws in the browser.
"""
