"""The cache: the folder, named by ITIVIZ_CACHE, in which itiviz saves all that it computes.

Start with `kinds`, the table of what is saved, and `entry`, which loads and saves one file.
The other modules are the parts that those are built from.
"""
