#pragma once

int privileges_add_hook(void (*hook)(void));
