//! Reads a file that a person saved, whatever its encoding.
