"""The tables and figures of He, Liu, Jiao and Yan (2019). docs/crf-paper.md has the commands."""
