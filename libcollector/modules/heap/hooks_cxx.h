#pragma once

/* Finds the real operators new and delete, and decides how to serve each. */
void cxx_resolve(void);
