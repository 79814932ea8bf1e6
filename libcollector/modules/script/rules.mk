# script_module(FOLDER, NAME): a module built against the headers that configure found as NAME.
define script_module
TARGETS += $(if $(HAVE_$2),$(LIB)/$1.so)
$(LIB)/$1.so: $(call guest_objects,libcollector/modules/$1 libcollector/modules/script) \
	$(OBJ)/guest/experiments/write/xml.o
$(OBJ)/guest/libcollector/modules/$1/%.o: EXTRA_FLAGS = $$($2_CFLAGS)
endef

$(eval $(call script_module,perl,PERL))
$(eval $(call script_module,ruby,RUBY))
$(eval $(call script_module,python,PYTHON))

$(UNIT)/script_merge: $(patsubst %,$(OBJ)/host/libcollector/modules/script/%.o,merge walk)
