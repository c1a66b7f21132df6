"""All that itiviz knows about the files that its earlier releases saved.

Format 1 is what the first release wrote. Format 2 added checksums, and is still what is written,
though later code ranks tied heads and pairs answers differently. Old files are translated as they
are read and never rewritten, so they open under their old ids, also from a read-only cache.

| Module | What it bridges |
|---|---|
| `files` | Missing checksums, and old places in the cache |
| `keys` | Inputs that old keys left out |
| `model_folders` | Models that were identified by samples of their files |
| `studies` | Studies that were saved without their probes' losses |
| `rankings` | Results whose top K heads are now other heads |
| `pairs` | Effects and offsets from before answers were paired as they are now |
| `steering_files` | Steering files with one shift and no checksum |
| `runs` | Benchmark runs that lack a field |
| `leftovers` | Cached text that has no record of whose it is |

`leftovers` alone changes old files: it deletes text that a user could otherwise never remove.
Each module imports no package above the one that calls it. To read today's code, skip them all.
"""
