"""The shell's front: what the command and the experiment scripts share."""
