/* `collect`: runs a program under the collector, and looks after the experiment meanwhile. */
#include "libcollector/collect/calibration.h"
#include "libcollector/collect/destination.h"
#include "libcollector/collect/environment.h"
#include "libcollector/collect/launch.h"
#include "libcollector/collect/message.h"
#include "libcollector/collect/modules.h"
#include "libcollector/collect/tree_file.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>

int main(int argc, char **argv)
{
    struct clock_reading first_reading = calibration_begin();
    struct options options;
    options_parse(&options, argc, argv);
    launch_prepare();
    char *program = launch_find_program(options.command[0]);
    environment_leave_outer_run();
    char *preload = modules_choose(&options);
    struct destination destination;
    destination_create(&destination, &options);
    struct exp_tree *tree =
        tree_file_create(destination.directory, options_parameter_string(&options), preload);
    if (!tree)
        fail("cannot write to %s: %s", destination.name, strerror(errno));
    environment_enter_run(destination.path, preload);
    tree_file_start(tree, calibration_finish(first_reading), options.size_limit);
    pid_t child = launch_program(program, options.command);
    if (child < 0) {
        int error = errno;
        destination_remove(&destination);
        launch_fail(program, error);
    }
    launch_release_descriptors();
    int status;
    waitpid(child, &status, 0);
    say("recorded %s; read it with: analyzer %s", destination.name, destination.name);
    launch_end_like(status);
}
