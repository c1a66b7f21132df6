"""All that itiviz knows about the files that its earlier releases saved.

Format 1 is what the first release wrote. Format 2 added checksums, and is what is written today,
though some of its early files were computed by rules that have since changed. Old files are
translated as they are read and never rewritten, so they open under their old ids, also from a
read-only cache.

| Module | The old files that it deals with |
|---|---|
| `files` | Files with no checksums, or in other places in the cache |
| `keys` | Files whose cache keys left out some inputs |
| `model_folders` | Work on a model that was identified by samples of its files |
| `studies` | Classifiers of attention heads' activations, saved without their validation loss |
| `rankings` | Results for the K best attention heads, where other heads are now the best |
| `pairs` | Results from true and false answers that are now paired differently |
| `steering_files` | Exported vectors for attention heads, with one set where there are now two |
| `runs` | Benchmark results that lack a field |
| `leftovers` | Cached text that has no record of whose it is |

`leftovers` alone changes old files: it deletes text that a user could otherwise never remove. No
module imports from a higher layer of itiviz than the code that calls it. A reader of today's code
can skip them all.
"""
