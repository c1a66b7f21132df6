"""The Streamlit app's code: one folder for each page, and `shared` for what several use.

Streamlit runs a page's script from the top after every click or edit. The scripts, in `app.py` and
`pages/`, only arrange the functions here, and most of these draw something when they are called.
"""
