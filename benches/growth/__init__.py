"""How time, memory and disk use grow with the job."""
