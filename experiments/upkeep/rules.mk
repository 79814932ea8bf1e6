# For `analyzer pack` and `unpack`.
$(BIN)/analyzer: $(call host_objects,experiments/upkeep)
