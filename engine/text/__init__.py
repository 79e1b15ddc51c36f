"""The data pipeline: from the user's files to a corpus, a held-out split and tokens.

1. `reading` finds the files, gets their text (`extraction`, `formats`) and cleans it (`cleaning`).
2. `assembly` joins the documents into a `Corpus`, as continuous text or as a list (`forms`).
3. `split` holds out validation text, and keeps its near-duplicates (`duplicates`) out of training.
4. `tokenizer` learns a character or BPE vocabulary.
"""
