"""Shortens prose that the model will read again. `shortening.py` is the way in.

Only a paragraph of one line, in English or Chinese, is edited. Names, hedges, code, lists, paths, numbers, quotations,
negations and warnings never change, and a message is never emptied.
"""
