"""The machine's side of a job: cores, memory, threads, progress and machine code."""
