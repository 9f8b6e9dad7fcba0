"""Keeping free text, and groups of fewer than five people, out of whatever is shared.

Every shareable output is made from one view of the fit, which :mod:`.view` builds.
"""
