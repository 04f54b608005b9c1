"""OpenPBS, PBS Pro and Torque, which grew from one program."""
