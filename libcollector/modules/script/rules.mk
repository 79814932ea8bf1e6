define script_module
TARGETS += $(if $(HAVE_$2),$(LIB)/$1.so)
$(LIB)/$1.so: $(OBJ)/guest/experiments/write/xml.o \
	$(call guest_objects,libcollector/modules/$1 libcollector/modules/script libcollector/bind)
endef

$(eval $(call script_module,perl,PERL))
$(eval $(call script_module,ruby,RUBY))
$(eval $(call script_module,python,PYTHON))

# The other two need no headers. Perl's structures differ with every option that it was built with.
$(OBJ)/guest/libcollector/modules/perl/%.o: EXTRA_FLAGS = $(PERL_CFLAGS)

$(UNIT)/script_merge: $(patsubst %,$(OBJ)/host/libcollector/modules/script/%.o,merge walk)
