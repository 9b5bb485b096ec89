"""Files in and out: tables, arrays, AnnData, model files and the output folder."""
