/* The words of a recipe's text: the operations that are steps, and the recipe's own. */
#include "ops/op.h"
#include "ops/resize/job.h"
#include "recipe/recipe.h"

#include <ctype.h>
#include <float.h>
#include <isopel/filter.h>
#include <string.h>

#define AT(member) offsetof(pel_step_options, member)

static const pel_parameter random_crop_parameters[] = {
    {"area", .kind = PEL_PARAMETER_FLOAT, .form = PEL_FORM_PAIR, .offset = AT(random_crop.area),
     .minimum = FLT_TRUE_MIN, .maximum = 1},
    {"ratio", .kind = PEL_PARAMETER_FLOAT, .form = PEL_FORM_PAIR, .offset = AT(random_crop.ratio),
     .minimum = FLT_TRUE_MIN, .maximum = FLT_MAX},
};

static const char *const fits[] = {[PEL_FIT_STRETCH] = "stretch",
                                   [PEL_FIT_CENTER_CROP] = "center-crop",
                                   [PEL_FIT_LETTERBOX] = "letterbox"};

static const pel_parameter fit_parameters[] = {
    {"size", .kind = PEL_PARAMETER_INTEGER, .form = PEL_FORM_SIZE, .offset = AT(tensor.width),
     .minimum = 1, .maximum = PEL_MAX_SIDE},
    {"mode", PEL_CHOICES(fits), .offset = AT(tensor.fit)},
    PEL_RESIZE_METHOD_PARAMETERS(pel_tensor_options, true),
    {"shorter_side", .kind = PEL_PARAMETER_INTEGER, .offset = AT(tensor.shorter_side), .minimum = 1,
     .maximum = PEL_MAX_SIDE},
    {"fill", .kind = PEL_PARAMETER_FLOAT, .form = PEL_FORM_CHANNELS, .offset = AT(tensor.fill)},
};

static const char *const orders[] = {[PEL_TENSOR_NCHW] = "nchw", [PEL_TENSOR_NHWC] = "nhwc"};

static const pel_parameter tensor_parameters[] = {
    {"type", .kind = PEL_PARAMETER_TYPE,
     .allowed = PEL_BIT(PEL_TYPE_U8) | PEL_BIT(PEL_TYPE_F32) | PEL_BIT(PEL_TYPE_F16) |
                PEL_BIT(PEL_TYPE_BF16),
     .offset = AT(tensor.type)},
    {"order", PEL_CHOICES(orders), .offset = AT(tensor.order)},
    {"mean", .kind = PEL_PARAMETER_FLOAT, .form = PEL_FORM_CHANNELS, .offset = AT(tensor.mean)},
    {"std", .kind = PEL_PARAMETER_FLOAT, .form = PEL_FORM_CHANNELS, .offset = AT(tensor.std),
     .refuses_zero = true},
    {"full_scale", .kind = PEL_PARAMETER_FLOAT, .offset = AT(tensor.full_scale),
     .refuses_zero = true},
};

static const pel_parameter n_of_parameters[] = {
    {"count", .kind = PEL_PARAMETER_INTEGER, .offset = AT(n_of.count), .maximum = PEL_MAX_STEPS},
    {"repeat", .kind = PEL_PARAMETER_FLAG, .offset = AT(n_of.repeat)},
};

static const pel_parameter chance_parameters[] = {
    {"probability", .kind = PEL_PARAMETER_DOUBLE, .maximum = 1}};

static const pel_parameter border_parameters[] = {
    {"mode", PEL_CHOICES(pel_border_names), .offset = AT(border.mode)},
    {"value", .kind = PEL_PARAMETER_FLOAT, .form = PEL_FORM_CHANNELS, .offset = AT(border.value)},
};

static const pel_parameter max_kernel_parameters[] = {
    {"limit", .kind = PEL_PARAMETER_INTEGER, .minimum = 1, .maximum = PEL_LARGEST_KERNEL_SIZE}};

static const char *const alphas[] = {[false] = "plain", [true] = "weighted"};
static const pel_parameter alpha_parameters[] = {{"treatment", PEL_CHOICES(alphas)}};
static const pel_parameter like_parameters[] = {{"library", .kind = PEL_PARAMETER_LIKE}};

static const pel_operation own_rows[] = {
    [PEL_ROLE_RANDOM_CROP] =
        {.step = "random-crop",
         .step_syntax = "area[:ratio]",
         PEL_PARAMETERS(random_crop_parameters),
         .summary =
             "Keeps a random part, as torchvision's RandomResizedCrop chooses it. AREA is the "
             "range of its share of the picture, such as 0.08..1, and RATIO that of its width "
             "over its height, by default from 3/4 to 4/3."},
    [PEL_ROLE_FIT] =
        {.step = "fit",
         .step_syntax = "size:mode[:filter]",
         PEL_PARAMETERS(fit_parameters),
         .summary =
             "Resizes to exactly this size. The centre crop first brings the shorter side to "
             "shorter-side, or just covers the size. The letterbox pads with fill."},
    [PEL_ROLE_DIFF] = {.step = "diff",
                       .measures = true,
                       .summary =
                           "The absolute difference from the previous frame; black for the first."},
    [PEL_ROLE_TENSOR] = {.step = "tensor",
                         .step_syntax = "type[:order]",
                         PEL_PARAMETERS(tensor_parameters),
                         .summary = "Ends in one tensor of (value / full-scale - mean) / std."},
    [PEL_ROLE_ALL_OF] = {.step = "all-of", .summary = "Makes one step of those up to --end."},
    [PEL_ROLE_ONE_OF] = {.step = "one-of",
                         .summary = "Applies one of the steps up to --end, drawn at random."},
    [PEL_ROLE_N_OF] =
        {.step = "n-of",
         .step_syntax = "count[:repeat]",
         PEL_PARAMETERS(n_of_parameters),
         .summary =
             "Applies COUNT of the steps up to --end, in the order drawn. With repeat, a step "
             "may be drawn again."},
    [PEL_ROLE_END] = {.step = "end", .summary = "Closes the latest --all-of, --one-of or --n-of."},
    [PEL_ROLE_CHANCE] = {.step = "chance",
                         .step_syntax = "probability",
                         PEL_PARAMETERS(chance_parameters),
                         .summary =
                             "Applies the next step only with this probability, from 0 to 1."},
    [PEL_ROLE_BORDER] =
        {.step = "border",
         .step_syntax = "mode[:value]",
         PEL_PARAMETERS(border_parameters),
         .summary =
             "What later steps find beyond the edge. The default is reflect101, but replicate "
             "for the median. VALUE is that of a constant border."},
    [PEL_ROLE_MAX_KERNEL] =
        {.step = "max-kernel",
         .step_syntax = "limit",
         PEL_PARAMETERS(max_kernel_parameters),
         .summary = "The limit on a window's side for later filters, by default 1023."},
    [PEL_ROLE_ALPHA] =
        {.step = "alpha",
         .step_syntax = "treatment",
         PEL_PARAMETERS(alpha_parameters),
         .summary = "Whether later steps treat alpha as a plain channel, as OpenCV does, or weight "
                    "the colours by it when they resize or blur, so that edges get no fringe."},
    [PEL_ROLE_LIKE] = {.step = "like",
                       .step_syntax = "library",
                       PEL_PARAMETERS(like_parameters),
                       .summary = "Whose bytes to give where they differ, wherever it stands."},
};

pel_step_type pel_step_type_at(size_t index) {
    const pel_operation *row;
    for (size_t i = 0; (row = pel_operation_at(i)); i++)
        if (row->step && index-- == 0)
            return (pel_step_type){PEL_ROLE_OPERATION, row};
    const size_t role = PEL_ROLE_OPERATION + 1 + index;
    return role < PEL_COUNT(own_rows) ? (pel_step_type){role, &own_rows[role]} : (pel_step_type){0};
}

pel_step_type pel_step_type_find(const char *name) {
    pel_step_type type;
    for (size_t i = 0; (type = pel_step_type_at(i)).row && strcmp(type.row->step, name) != 0; i++)
        continue;
    return type;
}

const char *pel_step_choice(const pel_parameter *parameter, unsigned value) {
    if (parameter->kind == PEL_PARAMETER_FLAG)
        return value == 0 ? "false" : value == 1 ? "true" : NULL;
    /* Only decoders give the layouts from CMYK on. */
    const bool is_made = parameter->kind != PEL_PARAMETER_LAYOUT || value < PEL_LAYOUT_CMYK;
    return is_made ? pel_parameter_choice(parameter, value) : NULL;
}

const char *pel_short_choice(const char *name) {
    return strcmp(name, "horizontal") == 0 ? "h" : strcmp(name, "vertical") == 0 ? "v" : name;
}

static char as_written(char letter) {
    return letter == '_' ? '-' : letter;
}

const pel_parameter *pel_find_parameter(const pel_operation *row, const char *name, size_t length) {
    for (size_t i = 0; i < row->parameter_count; i++) {
        const char *own = row->parameters[i].name;
        size_t same = 0;
        while (same < length && as_written(own[same]) == as_written((char)tolower(name[same])))
            same++;
        if (same == length && own[same] == '\0')
            return &row->parameters[i];
    }
    return NULL;
}

static const pel_parameter *take_name(const pel_operation *row, const char **syntax) {
    const size_t length = strcspn(*syntax, "[]:|=");
    *syntax += length;
    return pel_find_parameter(row, *syntax - length, length);
}

bool pel_next_position(const pel_operation *row, const char **syntax, pel_position *position) {
    if (!*syntax || !*(*syntax += strspn(*syntax, "[]:")))
        return false;
    *position = (pel_position){.optional = *syntax > strchrnul(row->step_syntax, '[')};
    position->parameter = take_name(row, syntax);
    if (**syntax == '|') {
        ++*syntax;
        position->percentage = take_name(row, syntax);
    }
    if (**syntax == '=')
        position->preset = *syntax + 1;
    *syntax += strcspn(*syntax, "[]:");
    return true;
}
