$(UNIT)/codec: $(call host_objects,experiments/base experiments/pack)
