#include "analyzer/html/embedded_views.h"

#include "analyzer/output/warnings.h"
#include "experiments/base/buffer.h"

enum { MOST_ROWS = 200 };

static const char *const names[EMBEDDED_VIEW_COUNT] = {"holders",   "errors",  "memory",
                                                       "processes", "threads", "classes"};

void embedded_views_init(struct embedded_views *views, struct findings *found)
{
    *views = (struct embedded_views){.found = found,
                                     .asked = {.limit = MOST_ROWS, .sort = SORT_DEFAULT}};
    for (size_t i = 0; i < EMBEDDED_VIEW_COUNT; i++) {
        const struct view *view = view_find(names[i]);
        if (view->default_kind == SHOWS_JAVA && found->kind != EXP_KIND_JAVA)
            continue;
        views->chosen[i].view = view;
        view_prepare(&views->chosen[i], &(struct report){found, &views->asked, NULL});
    }
}

void embedded_views_deinit(struct embedded_views *views)
{
    for (size_t i = 0; i < EMBEDDED_VIEW_COUNT; i++)
        view_release(&views->chosen[i]);
}

void embedded_views_write(const struct embedded_views *views, struct json *json)
{
    struct model *model = views->found->model;
    struct output output = {.format = FORMAT_JSON, .file = json->file, .json = *json};
    json_begin_object(&output.json, "views");
    for (size_t i = 0; i < EMBEDDED_VIEW_COUNT; i++) {
        if (!views->chosen[i].view)
            continue;
        size_t warnings = model->warning_count;
        struct exp_error error;
        json_begin_object(&output.json, names[i]);
        if (!view_show(&views->chosen[i], &(struct report){views->found, &views->asked, &output},
                       &error))
            model_warn(model, "view", true, "%s", error.message);
        json_begin_array(&output.json, "remarks");
        for (size_t j = warnings; j < model->warning_count; j++)
            json_string(&output.json, NULL, model->warnings[j].text);
        json_end_array(&output.json);
        json_end_object(&output.json);
        model_take_back_warnings(model, warnings);
    }
    json_end_object(&output.json);
    *json = output.json;
}

char *embedded_summary(struct findings *found)
{
    struct buffer buffer;
    struct output output = {.format = FORMAT_TEXT, .file = buffer_open(&buffer)};
    struct question asked = {.limit = LIMIT_DEFAULT, .frame_limit = 1, .sort = SORT_DEFAULT};
    struct exp_error error;
    size_t warnings = found->model->warning_count;
    view_show(&(struct chosen_view){view_find("summary"), NULL},
              &(struct report){found, &asked, &output}, &error);
    warnings_print(found->model, &output, SIZE_MAX);
    model_take_back_warnings(found->model, warnings);
    buffer_close(&buffer);
    return buffer.data;
}
