ifneq ($(HAVE_JAVA),)
TARGETS += $(LIB)/java.so

$(LIB)/java.so: $(call guest_objects,libcollector/modules/java) $(OBJ)/guest/experiments/write/xml.o

$(OBJ)/guest/libcollector/modules/java/%.o: EXTRA_FLAGS = $(JAVA_CFLAGS)
endif
