"""What any job needs from the machine: cores, memory, files, progress and machine code."""
