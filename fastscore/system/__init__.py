"""What fastscore asks of the machine: threads, memory and files."""
