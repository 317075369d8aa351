"""What each `nilmtk-mc` command does. Its arguments are declared in nilmtk_mc_cli.py."""
