"""Gives every rank what torchrun would. It runs on the hosts' own Python, with the standard library alone.

mpiexec.py stands in front of the MPI's launcher, and has that start rank.py in front of the user's program. Under
Slurm, srun.py does the part of both.
"""
