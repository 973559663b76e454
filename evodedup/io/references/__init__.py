"""Bibliographic references, as databases and reference managers export them: RIS, BibTeX and PubMed."""
