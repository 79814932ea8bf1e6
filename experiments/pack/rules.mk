$(UNIT)/codec: $(call host_objects,experiments/pack)
