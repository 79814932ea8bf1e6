ifdef HAVE_MPI
TARGETS += $(LIB)/mpi.so

# Not linked with MPI: it is loaded into other programs too.
$(LIB)/mpi.so: $(call guest_objects,libcollector/modules/mpi libcollector/bind)
endif
