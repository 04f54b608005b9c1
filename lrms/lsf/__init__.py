"""IBM Spectrum LSF, and its relatives OpenLava and volclava."""
